"""Tool calling itself: the sturdy form of lessons 03 and 04."""
