listen: 0.0.0.0:7700
public_url: http://localhost:7700
data_dir: /data
