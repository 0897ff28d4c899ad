"""Web Push: notifications for a browser whose page is closed."""
