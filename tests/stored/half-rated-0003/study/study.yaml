protocol: searchgen
title: Half-rated study with simulated raters
