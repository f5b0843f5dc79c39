"""Sites, recipes and a plugin to try pageset on."""
