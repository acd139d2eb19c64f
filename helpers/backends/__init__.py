"""Where requests go: `connect`, the settings that it reads, and the HTTP clients that it makes."""
