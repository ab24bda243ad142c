"""The four protocols that programs speak to the gateway. LiteLLM is imported only when one is used."""
