from company.discovery import modules_of

modules_of(__name__)
