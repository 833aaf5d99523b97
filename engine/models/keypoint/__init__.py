"""What the keypoint networks, FOMM and RIA-Net, share."""
