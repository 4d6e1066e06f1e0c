"""What Word, Excel, PowerPoint and OpenDocument files have in common."""
