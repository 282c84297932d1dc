"""The pages. Each gathers what the API gives, and hands it to a template."""

from panthoot_cloud.web.pages import empty_files, review, species, stations, survey, team

ROUTERS = (review.router, species.router, empty_files.router, survey.router, stations.router, team.router)
