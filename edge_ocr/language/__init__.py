"""What is known of a text before it is read: a character trigram, and lists of words."""
