"""What scripts/update.py derives from the lessons, one kind to a module."""
