//! What tokens cost: by given prices, or by the table in `genai-prices`, which also has windows.

use genai_prices::{Calculator, PriceCalculation, PriceRequest, UsageKey};

use super::config::Prices;
use super::conversation::{CacheUsage, Usage};
use super::preset::Preset;
use super::server::Server;

/// Models that the table does not have yet, each with one of the same prices and window.
const NEWER: [(&str, &str); 2] =
    [("claude-sonnet-5-6", "claude-sonnet-5-5"), ("claude-opus-5-6", "claude-opus-5-5")];

impl Prices {
    pub(super) fn cost(self, usage: Usage, cache: CacheUsage) -> f64 {
        let CacheUsage { read, written } = cache.within(usage.input);
        let parts = [
            (usage.input - read - written, self.input),
            (read, self.cache_read.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input)),
            (usage.output, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
    }
}

/// How to look a hosted model up. The table is decoded at the first look, in tens of milliseconds.
#[derive(Clone, Debug)]
pub(super) struct Listing {
    model: String,
    vendor: Vendor,
}

#[derive(Clone, Debug)]
enum Vendor {
    Id(&'static str),
    At(String),
    /// The server is a gateway nearby, so only the model's name tells.
    Unknown,
}

impl Listing {
    pub(super) fn new(server: &Server, model: &str) -> Self {
        let vendor = match server.preset {
            Some(Preset::Openai) => Vendor::Id("openai"),
            Some(Preset::Anthropic) => Vendor::Id("anthropic"),
            Some(Preset::Gemini) => Vendor::Id("google"),
            Some(Preset::Deepseek) => Vendor::Id("deepseek"),
            Some(Preset::Openrouter) => Vendor::Id("openrouter"),
            _ if server.is_local() => Vendor::Unknown,
            _ => Vendor::At(server.base_url.to_string()),
        };
        let model = NEWER.iter().find(|(newer, _)| *newer == model).map_or(model, |(_, like)| like);
        Self { model: model.to_owned(), vendor }
    }

    /// In US dollars.
    pub(super) fn cost(&self, usage: Usage, cache: CacheUsage) -> Option<f64> {
        Some(self.calculate(usage, cache.within(usage.input))?.total_price)
    }

    pub(super) fn window(&self) -> Option<u32> {
        // A reseller's model has its maker's window, though not its price.
        let by_name = Self { vendor: Vendor::Unknown, ..self.clone() };
        [self, &by_name].into_iter().find_map(|listing| {
            let found = listing.calculate(Usage::default(), CacheUsage::default())?;
            let vendor =
                Calculator::bundled().find_provider(Some(&found.provider_id), None).ok()??;
            let model = vendor.models().find(|model| model.id() == found.model_id)?;
            model.context_window()?.try_into().ok()
        })
    }

    fn calculate(&self, usage: Usage, cache: CacheUsage) -> Option<PriceCalculation> {
        let usage = genai_prices::Usage::from([
            (UsageKey::INPUT_TOKENS, usage.input as f64),
            (UsageKey::CACHE_READ_TOKENS, cache.read as f64),
            (UsageKey::CACHE_WRITE_TOKENS, cache.written as f64),
            (UsageKey::OUTPUT_TOKENS, usage.output as f64),
        ]);
        let request = PriceRequest::new(&self.model, &usage);
        let request = match &self.vendor {
            Vendor::Id(id) => request.with_provider_id(id),
            Vendor::At(url) => request.with_provider_api_url(url),
            Vendor::Unknown => request,
        };
        genai_prices::calculate(&request).ok()
    }
}
