from django.db import models

from company.models import Company, Row, Secret

#: Those of LiteLLM's search providers that bill by the search, and need no more than a key or an address.
PROVIDERS = {
    "tavily": "Tavily",
    "brave": "Brave",
    "exa_ai": "Exa",
    "perplexity": "Perplexity",
    "serper": "Serper",
    "searchapi": "SearchAPI",
    "linkup": "Linkup",
    "parallel_ai": "Parallel",
    "searxng": "SearXNG",
    "duckduckgo": "DuckDuckGo",
}
KEYLESS = ("searxng", "duckduckgo")
#: LiteLLM has no price for these.
UNLISTED = ("brave", "searchapi")


class SearchService(Row):
    """Where a company's agents search the web."""

    company = models.ForeignKey(Company, models.CASCADE, related_name="+", db_index=False)
    provider = models.CharField(max_length=40)
    api_base = models.TextField("API address", blank=True, help_text="Only for a server of your own.")
    key = models.ForeignKey(Secret, models.RESTRICT, null=True, blank=True, related_name="+")
    price = models.BigIntegerField(null=True, blank=True, help_text="Of one search. If empty, as listed.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["company"], name="one_search_service")]

    def __str__(self) -> str:
        return PROVIDERS.get(self.provider, self.provider)
