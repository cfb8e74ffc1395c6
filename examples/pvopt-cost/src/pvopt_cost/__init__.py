"""An example of a third-party plugin for pvopt, about what a cell costs and earns."""
