"""What all endpoints share: middleware, routing, body limits, uploads and downloads."""
