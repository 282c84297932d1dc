"""The pages. Each gathers what the API gives, and hands it to a template."""

from panthoot_cloud.web.pages import review, stations, survey, team

ROUTERS = (review.router, survey.router, stations.router, team.router)
