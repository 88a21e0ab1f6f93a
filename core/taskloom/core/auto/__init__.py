"""The `auto` learner: cross-validate several candidates, and blend them."""
