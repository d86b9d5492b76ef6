"""What people get from an inspection: the page, the handover files, and the review that comes back."""
