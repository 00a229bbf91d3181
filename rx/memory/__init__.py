"""Documents, past goals and notes as passages, and the back ends that search them."""
