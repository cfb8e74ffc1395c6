"""Running and plotting any analysis, and the analyses that come with the core."""
