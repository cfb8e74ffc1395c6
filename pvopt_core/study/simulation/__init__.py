"""Call a simulator, and analyse one device with it."""
