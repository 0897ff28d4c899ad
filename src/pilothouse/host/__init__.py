"""One machine's catalog: the rows and transcripts of all its homes."""
