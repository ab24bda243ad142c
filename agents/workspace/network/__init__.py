"""The sandbox's way to the network: a proxy, and the rules that it follows."""
