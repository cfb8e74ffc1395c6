"""The J-V curve: computed, plotted, and read from the files of instruments."""
