"""What goes with incidents: streets, places, weather and posts."""
