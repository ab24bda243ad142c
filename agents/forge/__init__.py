"""Pull requests on GitHub, GitLab and Gitea, and following their issues."""
