"""The engine's environment, the models that it downloads, and the device that it runs on."""
