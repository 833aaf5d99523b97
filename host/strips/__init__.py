"""Reading the sequencer's strips: their timing, styling, keyframes and footage."""
