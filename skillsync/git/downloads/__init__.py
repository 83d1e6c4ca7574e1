"""Archives and sites, which are fetched without Git and then kept as Git trees."""
