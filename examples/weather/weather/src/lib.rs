//! Current weather from Open-Meteo, which needs no key.
//!
//! `GEOCODING_URL` and `FORECAST_URL` replace the origins of its two services.

use paddock_sdk::{Result, http, plugin, tool};
use serde::Deserialize;
use serde::de::DeserializeOwned;

plugin! {
    tools: [get_weather],
    wants: [
        http("GET https://geocoding-api.open-meteo.com/v1/search"),
        http("GET https://api.open-meteo.com/v1/forecast"),
    ],
}

/// Gives the current weather in a city.
#[tool(read_only)]
fn get_weather(
    /// The name alone, such as Paris
    city: String,
) -> Result<String> {
    let base = setting("GEOCODING_URL", "https://geocoding-api.open-meteo.com");
    let places: Places = get(&format!("{base}/v1/search?name={}&count=1", http::encode(&city)))?;
    let place = places.results.first().ok_or_else(|| {
        format!("No city is called {city}. Try its name alone, without a region or country.")
    })?;

    let base = setting("FORECAST_URL", "https://api.open-meteo.com");
    let forecast: Forecast = get(&format!(
        "{base}/v1/forecast?latitude={}&longitude={}\
         &current=temperature_2m,weather_code,wind_speed_10m",
        place.latitude, place.longitude
    ))?;
    Ok(report(place, &forecast.current))
}

#[derive(Deserialize)]
struct Places {
    /// Absent when nothing matches.
    #[serde(default)]
    results: Vec<Place>,
}

#[derive(Deserialize)]
struct Place {
    name: String,
    country: Option<String>,
    latitude: f64,
    longitude: f64,
}

#[derive(Deserialize)]
struct Forecast {
    current: Weather,
}

#[derive(Deserialize)]
struct Weather {
    temperature_2m: f64,
    weather_code: u8,
    wind_speed_10m: f64,
}

fn setting(name: &str, default: &str) -> String {
    std::env::var(name).as_deref().unwrap_or(default).trim_end_matches('/').into()
}

fn get<T: DeserializeOwned>(url: &str) -> Result<T, String> {
    let reply = http::get(url).and_then(|reply| reply.error_for_status()?.json());
    reply.map_err(|error| format!("cannot get {url}: {error}"))
}

fn report(place: &Place, weather: &Weather) -> String {
    let country = place.country.as_ref().map(|name| format!(", {name}")).unwrap_or_default();
    let Weather { temperature_2m: celsius, wind_speed_10m: wind, weather_code } = weather;
    format!("{}{country}: {celsius} °C, {}, wind {wind} km/h.", place.name, sky(*weather_code))
}

/// The meaning of a WMO weather code.
fn sky(code: u8) -> &'static str {
    match code {
        0 => "clear",
        1 => "mainly clear",
        2 => "partly cloudy",
        3 => "overcast",
        45 | 48 => "fog",
        51..=57 => "drizzle",
        61..=67 => "rain",
        71..=77 => "snow",
        80..=82 => "rain showers",
        85 | 86 => "snow showers",
        95..=99 => "thunderstorm",
        _ => "unknown conditions",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_replies_become_one_line() {
        let place = r#"{"name":"Oslo","country":"Norway","latitude":59.9,"longitude":10.7,"id":1}"#;
        let weather = r#"{"temperature_2m":-3.5,"weather_code":73,"wind_speed_10m":12}"#;
        assert_eq!(
            report(&serde_json::from_str(place).unwrap(), &serde_json::from_str(weather).unwrap()),
            "Oslo, Norway: -3.5 °C, snow, wind 12 km/h."
        );
    }
}
