"""Reaching the operator elsewhere: notifications, and Telegram."""
