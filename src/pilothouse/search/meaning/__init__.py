"""Adding the sessions that match a query in other words, by a local embedding model.

The model runs only in worker processes, so the gateway never imports the extra's libraries.
"""
