"""The pages. Each gathers what the API gives, and hands it to a template."""

from panthoot_cloud.web.pages import empty_files, review, stations, survey, team

ROUTERS = (review.router, empty_files.router, survey.router, stations.router, team.router)
