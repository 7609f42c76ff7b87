"""Training jobs as the API sees them: submitted, watched and cancelled."""
