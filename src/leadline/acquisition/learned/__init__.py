"""An acquisition function that was learned from searches on synthetic objectives."""
