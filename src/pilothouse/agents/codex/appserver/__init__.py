"""The one implementation of the App Server protocol."""
