"""The pages. Each gathers what the API gives, and hands it to a template."""

from panthoot_cloud.web.pages import empty_files, population, review, species, stations, survey, team, visits

ROUTERS = [each.router for each in (review, visits, species, empty_files, survey, population, stations, team)]
