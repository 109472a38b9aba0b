"""Where frames come from: picture files, video files and live cameras."""
