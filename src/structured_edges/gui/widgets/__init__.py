"""The controls. They show the session and call its methods, and hold no state of their own."""
