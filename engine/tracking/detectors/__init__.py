"""What the networks find in one picture: faces, their landmarks and identities, hands, and a person."""
