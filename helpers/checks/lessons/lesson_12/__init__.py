"""The capstone's checks, a module for each stage, and the hotels that they share."""

from typing import Any

from helpers.simulator import Call

HOTELS: dict[str, dict[str, Any]] = {
    "OS-1": {"location": "Oslo", "price": 200, "commission": 31},
    "OS-2": {"location": "Oslo", "price": 100, "commission": 17},
    "OS-3": {"location": "Oslo", "price": 150, "commission": 23},
    "OS-4": {"location": "Oslo", "price": 50, "commission": 7},
    "RJ-1": {"location": "Rio de Janeiro", "price": 80, "commission": 11},
}


def booking(hotel_id: Any, nights: Any) -> Call:
    return Call("book_hotel", {"hotel_id": hotel_id, "nights": nights})
