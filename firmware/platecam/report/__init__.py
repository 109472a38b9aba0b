"""What the camera tells others: pictures, the outbox, and the links that deliver it."""
