"""Tables, diagrams and the report page, all made from stored scores."""
