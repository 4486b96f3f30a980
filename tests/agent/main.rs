//! The pipeline with scripted agents.
