"""Runs a survey in flight, on threads of its own, with no knowledge of ROS."""
