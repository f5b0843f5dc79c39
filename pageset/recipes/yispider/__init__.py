"""YiSpider tasks, compiled to the plan that a recipe gives."""
