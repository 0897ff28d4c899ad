"""The handlers of the methods that the gateway serves itself."""
