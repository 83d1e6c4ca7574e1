"""Publishing, reverting, unpublishing and yanking skills."""
