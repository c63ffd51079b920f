# A weather agent on Open-Meteo, which needs no key. The model comes from the OPENAI_* or
# ANTHROPIC_* variables. Try: paddock call get_weather '{"city": "Oslo"}'
project: weather-agent

plugins:
  calc:
  weather:
    http:
      - GET https://geocoding-api.open-meteo.com/v1/search
      - GET https://api.open-meteo.com/v1/forecast
