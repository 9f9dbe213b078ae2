"""What all browsers share: the settings, the root folder and the caches."""
