"""The REST API's frame, and the endpoints that need only this app. Start reading at `routing`."""
