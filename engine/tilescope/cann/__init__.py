"""One CANN operator at a time: cases, their answers, ranges, traced axes and tiling."""
