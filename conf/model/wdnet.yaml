# WDNet (Liu et al., 2021).
family: wdnet
width: 16 # 64 at size=paper
