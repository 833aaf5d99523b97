"""Training RIA-Net and FOMM."""
